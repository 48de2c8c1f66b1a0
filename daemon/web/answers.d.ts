// The parts of the answers under /api/v1/ that the page reads. Only tsc reads this file.

type Labels = Record<string, string>;
interface Measured {
    metric: string;
    unit: string;
    total: number;
    profiles: number;
}
interface Scale {
    unit: string;
    per: string;
}
interface Cost {
    flat: number;
    cum: number;
    base_flat?: number;
    base_cum?: number;
}
interface FunctionRow extends Cost {
    name: string;
}

interface Metric {
    kind: string;
    name: string;
    unit: string;
    default: boolean;
    profiles: number;
    first: string;
    last: string;
}
interface Label {
    name: string;
    on_series: boolean;
    on_samples: boolean;
    values: string[];
}
interface Profile {
    id: number | null;
    path?: string;
    time: string;
    duration: number;
    labels: Labels;
    default_metric: string;
    metrics: { name: string; unit: string; total: number }[];
}
interface BreakdownRow {
    labels: Labels;
    value: number;
    share: number;
    per_second: number | null;
    profiles: number;
}
interface HistoryPoint {
    time: string;
    label: string;
    split?: string;
    value: number;
    profiles: number;
}

interface Instruction extends Cost {
    address: string; // A number in the answer; see loadInstructions.
    synthetic: boolean;
    text: string;
    inlined: { function: string; file: string; line: number }[];
}
interface Line {
    line: number;
    text: string;
    base_line?: number;
    change?: "same" | "added" | "removed";
}
interface Routine extends Cost {
    name: string;
    file: string;
    error?: string;
    lines: (Line & Cost & { instructions?: Instruction[] })[];
}
interface Listing extends Measured {
    base_total?: number;
    routines: Routine[];
}

interface Finding {
    name: string;
    file: string;
    line: number;
    verdict: "slower" | "faster" | "moved";
    at: string | null;
    base_value: number;
    value: number;
    low: number;
    high: number;
    p: number;
    where: Record<string, string[]>;
    related: string[];
    excerpt: (Line & { base_value: number; value: number })[];
}

interface ScopeMetric {
    name: string;
    unit: string;
    total: number;
}
interface ScopeRow {
    depth: number;
    kind: string;
    name: string;
    file: string;
    line: number;
    procedure: string;
    call_file: string;
    call_line: number;
    inlined: boolean;
    has_children: boolean;
    ends_hot_path?: boolean;
    inclusive: (number | null)[];
    exclusive: (number | null)[];
}

interface IrGraph {
    id: number | string;
    name: string;
    nodes: number;
    duplicate: boolean;
    dump?: number;
    labels?: Labels;
}
interface IrNode {
    id: number;
    label: string;
    class: string;
}
interface IrChange {
    key: string;
    base_value: string | null;
    value: string | null;
}

interface Answers {
    "breakdown": Measured & { rows: BreakdownRow[] };
    "diff": Measured & { base_total: number; rows: Required<FunctionRow>[] };
    "findings": { findings: (Finding & Scale & { source: string; metric: string })[] };
    "flame": FlameData;
    "graph": Measured & { nodes: { id: number; name: string; cum: number }[] };
    "history": Scale & { function: string; by?: string; step?: number; points: HistoryPoint[] };
    "labels": { labels: Label[] } & Label;
    "list": Listing;
    "ls": { profiles: Profile[] };
    "metrics": { metrics: Metric[] };
    "regress": Scale & { conclusive: boolean; reason?: string; tested: number; findings: Finding[] };
    "scopes": { metrics: ScopeMetric[]; stats_count?: number; rows: ScopeRow[] };
    "top": Measured & { rows: FunctionRow[] };
    "weblist": Listing;
    "ir/diff": {
        base: IrGraph;
        nodes: { added: IrNode[]; removed: IrNode[]; changed: (IrNode & { changes: IrChange[] })[] };
        edges: { added: object[]; removed: object[] };
    };
    "ir/ls": { graphs: IrGraph[] };
    "ir/search": { nodes: (IrNode & { graph: number | string; name: string })[] };
    "ir/show": {
        nodes: (IrNode & { properties: Record<string, unknown> })[];
        edges: { from: number; to: number; name: string }[];
        classes: { class: string; nodes: number }[];
    };
    "ir/source": { routines: { name: string; file: string; lines: (Line & { nodes: IrNode[] })[] }[] };
}

interface IngestAnswer {
    stored: number;
    duplicates: number;
    ids: number[];
    repeats: { id: number }[];
    dumps: { id: number }[];
    errors: { message: string }[];
    warnings: { message: string }[];
}
