"""An event-driven simulator of a group of elevators, whose dispatcher is the system under test."""
