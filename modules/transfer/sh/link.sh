# Puts a link to $target at $place, by way of the unused name $t.
: "${t?}" "${target?}" "${place?}"

ln -s -- "$target" "$t" || exit
# mv would move the link into a directory that the old one leads to.
if [ -h "$place" ] && [ -d "$place" ]; then rm -f "$place"; fi
mv -f "$t" "$place" || { rm -f "$t"; exit 1; }
