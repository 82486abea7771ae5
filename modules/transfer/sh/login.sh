# Prints the umask, and then the home.
umask
printf %s "${HOME-}"
