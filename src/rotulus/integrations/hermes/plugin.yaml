name: rotulus
kind: exclusive
description: A wiki that a team of agents writes, reads and corrects, on a Rotulus server.
