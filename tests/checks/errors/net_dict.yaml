output: {class: softmax, from: data}
