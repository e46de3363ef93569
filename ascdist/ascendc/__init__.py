"""The Ascend C front end: builds the user's C++ against our headers, whose calls forward to the Python API."""
