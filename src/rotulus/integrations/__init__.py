"""What runs inside other programs. A host's plugin is copied there, so it imports nothing of Rotulus."""
