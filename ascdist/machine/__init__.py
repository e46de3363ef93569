"""Cores, memory, rounds and dispatch. No sockets, clocks or processes: messages in, messages out."""
