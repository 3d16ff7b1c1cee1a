# shellcheck shell=bash disable=SC2034
# The further options of a recipe that `espnet_lite new` has written. Its --db-root is the folder of recordings.

transcript=       # the table, where there are several or it lies elsewhere
delimiter=        # what separates its columns: pipe, tab, comma, semicolon, space, or a character
columns=          # its columns in order, such as id,speaker,text
encoding=utf-8    # of the transcripts, such as cp1252 or utf-16
one_speaker=false # true if subfolders are sessions of one speaker

corpus=own
option_files+=("${BASH_SOURCE[0]}")
