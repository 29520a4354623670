"""The program that starts one check, watches it, and ends whatever it leaves behind.

It runs in a bare interpreter for every check, so it imports nothing else from advpanel.
"""
