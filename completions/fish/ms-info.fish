# Written by `make generate`; do not edit.
complete -c ms-info -l json -d 'Write one JSON object'
complete -c ms-info -s o -l output -r -F -d 'Write to FILE, not standard output'
complete -c ms-info -s j -l jobs -x -d 'Use up to N processes (default: the cores that may be used)'
complete -c ms-info -l seed -x -d 'Seed for anything random (default: 0)'
complete -c ms-info -s q -l quiet -d 'Print errors only'
complete -c ms-info -s v -l verbose -d 'Say what is being done'
complete -c ms-info -l version -d 'Show the version and exit'
complete -c ms-info -s h -l help -d 'Show this message and exit'
