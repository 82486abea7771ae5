# Prints "applied" or "applies" and what patch would say, and changes nothing. It fails if neither is so.
# The function attempt runs patch with further options.

# Without fuzz first: with it, lines that a patch has added can often be added again.
if attempt --dry-run -R -f -F 0 >/dev/null 2>&1; then echo applied; exit; fi
if said=$(attempt --dry-run -N -f 2>&1); then printf 'applies\n%s\n' "$said"; exit; fi
if attempt --dry-run -R -f >/dev/null 2>&1; then echo applied; exit; fi
printf '%s\n' "$said"
exit 1
