# Sets $gnu (also BusyBox's) and $bsd to formats with which stat prints the same record.
# $mark and a comma end a file's name; $mark and a full stop end the record.
# shellcheck disable=SC2034 # stat.sh and tree.sh use them
: "${mark?}"

export QUOTING_STYLE=literal
gnu="%f:%s:%u:%g:%i:%X:%Y:%Z:%U:%G:%n$mark,%N$mark."
bsd="%Xp:%z:%u:%g:%i:%a:%m:%c:%Su:%Sg:%N$mark, -> %Y$mark."
