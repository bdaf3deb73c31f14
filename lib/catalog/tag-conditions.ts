import type { Expression } from "../language/ast.ts";
import { builtinNameOf } from "../language/nodes.ts";
import { invalid } from "../model/errors.ts";
import { shown } from "../model/names.ts";
import type { TagCondition, WrittenCondition } from "../model/policy.ts";

const MAX_LENGTH = 2000;

function conditionOf(node: Expression, text: string): TagCondition {
  if (node.kind === "not") return { op: "not", of: conditionOf(node.operand, text) };
  if (node.kind === "logical")
    return { op: node.operator, of: node.operands.map((operand) => conditionOf(operand, text)) };
  if (node.kind === "call") {
    const name = builtinNameOf(node)?.replaceAll("_", "");
    const [key, value] = node.args.map((argument) =>
      argument.kind === "literal" && argument.type === "string" ? argument.value : undefined,
    );
    if (name === "hastag" && node.args.length === 1 && typeof key === "string") return { op: "tag", key };
    if (name === "hastagvalue" && node.args.length === 2 && typeof key === "string" && typeof value === "string") {
      return { op: "tag", key, value };
    }
  }
  throw invalid(
    `The condition ${shown(text)} may hold only has_tag('key'), has_tag_value('key', 'value'), AND, OR and NOT.`,
  );
}

export async function parseCondition(text: string): Promise<WrittenCondition> {
  if (text.length > MAX_LENGTH) throw invalid(`A policy's condition has at most ${MAX_LENGTH} characters.`);
  const { parseExpression } = await import("../language/parse.ts");
  return { text, condition: conditionOf(parseExpression(text), text) };
}

export function testsIn(condition: TagCondition): (TagCondition & { op: "tag" })[] {
  if (condition.op === "tag") return [condition];
  return condition.op === "not" ? testsIn(condition.of) : condition.of.flatMap(testsIn);
}
