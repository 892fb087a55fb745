"""What logits say: the answer, how sure it is, and when it is given. No torch, and no human RT."""
