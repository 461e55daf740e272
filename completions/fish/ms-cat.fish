# Written by `make generate`; do not edit.
complete -c ms-cat -l origin -x -d 'Add a column that names each row'"'"'s input'
complete -c ms-cat -s o -l output -r -F -d 'Write to FILE, not standard output'
complete -c ms-cat -s j -l jobs -x -d 'Use up to N processes (default: the cores that may be used)'
complete -c ms-cat -l seed -x -d 'Seed for anything random (default: 0)'
complete -c ms-cat -s q -l quiet -d 'Print errors only'
complete -c ms-cat -s v -l verbose -d 'Say what is being done'
complete -c ms-cat -l version -d 'Show the version and exit'
complete -c ms-cat -s h -l help -d 'Show this message and exit'
