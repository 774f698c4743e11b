"""Software in the loop: one test, run on a stand-in in simulated time or on a device."""
