/** A life in a process of its own, which a kill can end. */
import { live } from "./life.ts";
import { planOf } from "./plan.ts";
import { World } from "./world.ts";

const [top, seed, life] = process.argv.slice(2);
const world = new World(top);
await live(world, planOf(Number(seed), world), Number(life));
