# Jobs in parallel on this machine. With n_jobs at -1 there is one for each GPU, or else for each `threads` cores.
defaults: [joblib, _self_]
batch_size: 1
