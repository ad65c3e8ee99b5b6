# Every key of Hydra's submitit launcher works here. Add one that is not listed with +hydra.launcher.key=value.
_target_: hydra_plugins.offrl_sweeps.slurm.RequeueingLauncher
wait: true # With false, the command returns once the jobs are submitted.
submitit_folder: ${hydra.sweep.dir}/%j
name: offrl
partition: null
account: null
qos: null
constraint: null
gres: null
gpus_per_node: null
cpus_per_task: 2
mem_gb: 8
timeout_min: 240
signal_delay_s: 120 # How long before the time limit a job saves and requeues
max_num_timeout: 100
array_parallelism: 256
setup: null
additional_parameters: {requeue: true}
