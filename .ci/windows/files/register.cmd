@"%~dp0python\python.exe" "%~dp0python\file_type.py" register & pause
