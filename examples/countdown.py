import os
import platform
import time

print(f"Python {platform.python_version()}, as user {os.getuid()}, with no network")
for left in (3, 2, 1):
    print(f"{left}... (each line arrives as it is printed)")
    time.sleep(0.3)
