params: {a: b + 1, b: a + 1, both: 1, output: 2, x: 3, table: {a: 1}}
dims: {time: dynamc, both: 2, batch: 4, none: 0, late: dim_of(x)}
inputs: {x: {shape: [batch]}}
network: {output: x}
