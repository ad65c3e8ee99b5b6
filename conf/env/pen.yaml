defaults: [/shared/env@_here_, _self_]
name: pen
