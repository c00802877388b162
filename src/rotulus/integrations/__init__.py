"""What runs inside other programs: middleware, adapters, and hosts' plugins, which import nothing of Rotulus."""
