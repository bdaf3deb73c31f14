import { DuckDBInstance, DuckDBScalarFunction, BOOLEAN, VARCHAR } from "@duckdb/node-api";
import { membershipFunction } from "../lib/query/sandbox/membership-function.ts";
const c = await (await DuckDBInstance.create(":memory:",{threads:"1"})).connect();
await c.run("create table t as select 'some analysts group '||(range%20) g from range(1000000)");
const known=new Map(Array.from({length:20},(_, i)=>['some analysts group '+i,i%2==0]));
c.registerScalarFunction(membershipFunction(known));
const mk=(name,f)=>c.registerScalarFunction(DuckDBScalarFunction.create({name,parameterTypes:[VARCHAR],returnType:BOOLEAN,mainFunction:f}));
mk("f0",(i,inp,out)=>{for(let r=0;r<inp.rowCount;r++)out.setItem(r,true);out.flush()});
mk("f1",(i,inp,out)=>{const v=inp.getColumnVector(0);for(let r=0;r<inp.rowCount;r++)out.setItem(r,known.get(v.getItem(r)));out.flush()});
for (const e of ["caller_is_member(g)","caller_is_member(g)","f0(g)","f1(g)",`lower(g) in (${[...known.keys()].map(k=>`'${k}'`)})`]) {const u=process.cpuUsage(); await c.run(`select count_if(${e}) from t`); const d=process.cpuUsage(u); console.log(e.slice(0,20),(d.user+d.system)/1000)}
process.exit()
