# Processes on this machine.
name: local
