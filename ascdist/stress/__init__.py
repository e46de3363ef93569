"""Chaos seeds times the sweep's grid: picklable jobs, any executor to run them, and a merge blind to order."""
