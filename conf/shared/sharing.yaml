defaults: [/shared/strategy@_here_, _self_]
labelled_share: 0.5 # Of a batch's real rows, at least. With 0, labelled and unlabelled rows are equally likely.
