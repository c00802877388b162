"""Connecting agents and git to Rotulus. Every change is planned first, so that it can be shown or refused whole."""
