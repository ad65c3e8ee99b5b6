defaults: [reward_prediction, _self_]
name: best_episodes
episode_percentile: 0.9 # Share an unlabelled episode if its predicted return reaches this quantile of the labelled ones.
labelled_share: 0.0 # What is shared is as good as the labelled rows, so all are equally likely.
