// Usage: node piston.mjs SERVER CALLS, where CALLS is a JSON list of arguments for piston-client's execute.
import piston from "piston-client";

const client = piston({ server: process.argv[2] });
const results = [];
for (const call of JSON.parse(process.argv[3])) results.push(await client.execute(...call));
console.log(JSON.stringify(results));
