"""What a lab's spec is written with."""
