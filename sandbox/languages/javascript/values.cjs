// Plain values as JSON, for crossing between a solution's sandbox and its tests'. No code crosses with them.
//
// null, booleans, strings and ordinary numbers are JSON's own. Any other value is a list that begins with its kind. An
// object is only named, as ["ref", N], and its contents are entry N of a table. So shared and circular parts cross as they
// are, and a reply that has the same table says what became of each argument.
"use strict";

const { types } = require("util");

// Its message names the value's type.
class CannotCross extends Error {}

const TYPED_ARRAYS = [Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array];
TYPED_ARRAYS.push(Float32Array, Float64Array, BigInt64Array, BigUint64Array);

function inPairs(items, take) {
  for (let at = 0; at < items.length; at += 2) take(items[at], items[at + 1]);
}

function fillObject(object, items) {
  for (const key of Object.keys(object)) delete object[key];
  // Assigning to "__proto__" would change what the object is.
  inPairs(items, (key, value) =>
    Object.defineProperty(object, String(key), { value, writable: true, enumerable: true, configurable: true }),
  );
}

function ofObjects(prototype) {
  return {
    has: (value) => Object.getPrototypeOf(value) === prototype,
    make: () => Object.create(prototype),
    read: (value) => Object.entries(value).flat(),
    fill: fillObject,
  };
}

function ofTypedArrays(has, make) {
  return { has, make, read: (value) => [...value], fill: (array, items) => array.set(items) };
}

const KINDS = new Map([
  [
    "Array",
    {
      has: Array.isArray,
      make: () => [],
      read: (value) => Array.from(value),
      fill(array, items) {
        array.length = 0;
        for (const item of items) array.push(item);
      },
    },
  ],
  [
    "Map",
    {
      has: types.isMap,
      make: () => new Map(),
      read: (value) => [...value].flat(),
      fill(map, items) {
        map.clear();
        inPairs(items, (key, value) => map.set(key, value));
      },
    },
  ],
  [
    "Set",
    {
      has: types.isSet,
      make: () => new Set(),
      read: (value) => [...value],
      fill(set, items) {
        set.clear();
        for (const item of items) set.add(item);
      },
    },
  ],
  [
    "Date",
    { has: types.isDate, make: () => new Date(), read: (date) => [+date], fill: (date, [ms]) => date.setTime(ms) },
  ],
  ["Buffer", ofTypedArrays(Buffer.isBuffer, (length) => Buffer.alloc(length))],
  ...TYPED_ARRAYS.map((Type) => [
    Type.name,
    ofTypedArrays(
      (value) => value instanceof Type,
      (length) => new Type(length),
    ),
  ]),
  ["Object", ofObjects(Object.prototype)],
  ["bare Object", ofObjects(null)],
]);

function kindOf(value) {
  for (const [name, kind] of KINDS) if (kind.has(value)) return name;
  throw new CannotCross(String(value.constructor?.name || "object"));
}

// The objects of one call and its reply.
class Table {
  objects = [];
  places = new Map();
  sent = [];

  placeOf(object) {
    if (!this.places.has(object)) this.places.set(object, this.objects.push(object) - 1);
    return this.places.get(object);
  }

  dump(value) {
    const root = this.encode(value);

    this.sent = [];
    // The list grows as it is read.
    for (const object of this.objects) {
      const name = kindOf(object);

      this.sent.push([
        name,
        KINDS.get(name)
          .read(object)
          .map((item) => this.encode(item)),
      ]);
    }
    return [root, this.sent];
  }

  encode(value) {
    switch (typeof value) {
      case "undefined":
        return ["undefined"];
      case "number":
        return Object.is(value, -0) ? ["number", "-0"] : Number.isFinite(value) ? value : ["number", String(value)];
      case "bigint":
        return ["bigint", String(value)];
      case "object":
        return value && ["ref", this.placeOf(value)];
      case "function":
      case "symbol":
        throw new CannotCross(typeof value);
      default:
        return value;
    }
  }

  // Objects that were sent are changed in place. A message that is malformed throws.
  load([root, entries]) {
    for (const [name, items] of entries.slice(this.objects.length))
      this.placeOf(KINDS.get(name).make([...items].length));
    this.objects.forEach((object, place) => {
      const items = entries[place][1];

      // One that has not changed is left alone: it may be frozen, or the tests may be in the middle of a loop over it.
      if (place >= this.sent.length || JSON.stringify(this.sent[place][1]) !== JSON.stringify(items)) {
        KINDS.get(kindOf(object)).fill(
          object,
          items.map((item) => this.decode(item)),
        );
      }
    });
    return this.decode(root);
  }

  decode(encoded) {
    if (typeof encoded !== "object" || encoded === null) return encoded;

    const [kind, detail] = encoded;

    if (kind === "undefined") return undefined;
    if (kind === "number") return Number(detail);
    if (kind === "bigint") return BigInt(detail);
    if (kind === "ref" && Number.isInteger(detail) && detail in this.objects) return this.objects[detail];
    throw new TypeError("not a value");
  }
}

module.exports = { CannotCross, Table };
