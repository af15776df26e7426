network: {output: x}
---
network: {output: y}
