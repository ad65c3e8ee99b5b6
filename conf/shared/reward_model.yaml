defaults: [/shared/fitting@_here_, _self_]
hidden: [200, 200]
members: 3
keep: 2
