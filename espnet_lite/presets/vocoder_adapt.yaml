# Adapts the vocoder of --init-from, which gives its sizes.
base: vocoder

eval-interval-iters: 400
save-interval-iters: 400
