// Usage: node piston.mjs SERVER CALLS, where CALLS is a JSON list of arguments for piston-client's execute.
import piston from "piston-client";

const client = piston({ server: process.argv[2] });
const calls = JSON.parse(process.argv[3]).map((call) => client.execute(...call));
Promise.all(calls).then((results) => console.log(JSON.stringify(results)));
