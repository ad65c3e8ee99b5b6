defaults: [uds, _self_]
name: cds_uds
gate_percentile: 0.5 # An unlabelled row has half weight where its Q is at this quantile of the labelled rows.
