"""What a review adds to the protocol: findings, their proof, and the gate on them."""
