defaults: [/shared/strategy@_here_, _self_]
# Of a batch's real rows, at least. With 0, labelled and unlabelled rows are equally likely.
labelled_share: ${oc.select:presets.labelled_share,0.5}
