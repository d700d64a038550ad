const { countBy } = require("lodash");

console.log(`Node ${process.version}`, countBy("the moat and the wall and the gate".split(" ")));
