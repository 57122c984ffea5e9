package io.ringroute.mongo;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes random documents, filters, sorts, projections, updates and pipelines, as JSON. */
final class Cases {

    static final List<String> TENANTS = List.of("acme", "ACME", "b", "c", "d", "e", "é", "f.*");

    private static final List<String> SCALARS = List.of(
            "null",
            "true",
            "false",
            "0",
            "-0.0",
            "1",
            "2",
            "{$numberLong: '2'}",
            "2.0",
            "2.5",
            "{$numberDecimal: '2.50'}",
            "{$numberDecimal: '-0'}",
            "{$numberLong: '9007199254740993'}",
            "9007199254740992.0",
            "{$numberDouble: 'NaN'}",
            "{$numberDouble: '-Infinity'}",
            "{$numberDecimal: '1E+400'}",
            "''",
            "'a'",
            "'A'",
            "'b'",
            "'é'",
            "'\\uff5e'",
            "'\\ud83d\\ude00'",
            "{$date: '1960-01-01T00:00:00Z'}",
            "{$date: '2020-01-01T00:00:00Z'}",
            "{$oid: 'ff0000000000000000000001'}",
            "{$oid: '000000000000000000000002'}",
            "{$binary: {base64: '/w==', subType: '00'}}",
            "{$binary: {base64: 'AAA=', subType: '00'}}",
            "{$timestamp: {t: 4000000000, i: 1}}",
            "{$timestamp: {t: 1, i: 1}}",
            "{$minKey: 1}",
            "{$maxKey: 1}");

    private final Random random;
    private final List<String> scalars;
    private int nextId;
    private String owner;

    Cases(long seed, boolean minAndMaxKey) {
        random = new Random(seed);
        scalars = SCALARS.stream()
                .filter(scalar -> minAndMaxKey || !scalar.contains("Key"))
                .toList();
    }

    int below(int bound) {
        return random.nextInt(bound);
    }

    String pick(String... options) {
        return options[below(options.length)];
    }

    String tenant() {
        return "'" + TENANTS.get(below(TENANTS.size())) + "'";
    }

    /** Gives every further document this tenant, or any if it is null. */
    void ownedBy(String tenant) {
        owner = tenant;
    }

    String document() {
        return "{_id: " + nextId++ + ", tenant: " + (owner == null ? tenant() : "'" + owner + "'")
                + field("v", value(2)) + field("n", number())
                + field("s", pick("'a'", "'B'", "'b'", "'é'", "'10'", "'9'", "null"))
                + field("tags", list(3, () -> pick("'x'", "'y'", "'z'", "1")))
                + field("o", pick(inner(), list(3, () -> pick(inner(), inner(), "5", "[" + inner() + "]")))) + "}";
    }

    private String inner() {
        return "{k: 0" + field("p", pick(number(), list(2, this::number))) + field("q", number()) + "}";
    }

    private String field(String name, String value) {
        return below(6) == 0 ? "" : ", " + name + ": " + value;
    }

    /** Sums of these are exact in any order. */
    private String number() {
        return pick("1", "2", "3", "7", "-4", "{$numberLong: '3'}", "2.5", "7.0", "null");
    }

    private String value(int depth) {
        return switch (depth == 0 ? 9 : below(8)) {
            case 0 -> list(3, () -> value(depth - 1));
            case 1 -> "{" + pick("a", "b") + ": " + value(depth - 1) + pick("", ", c: 1") + "}";
            default -> scalars.get(below(scalars.size()));
        };
    }

    private String list(int most, Supplier<String> element) {
        return Stream.generate(element).limit(below(most + 1)).collect(Collectors.joining(", ", "[", "]"));
    }

    String filter() {
        return filter(2);
    }

    private String filter(int depth) {
        return switch (below(depth == 0 ? 14 : 20)) {
            case 0 -> "{}";
            case 1, 2 -> "{tenant: " + tenant() + "}";
            case 3 -> "{tenant: {$in: " + list(3, () -> below(8) == 0 ? pick("/^a/i", "null", "1") : tenant()) + "}}";
            case 4 -> "{tenant: {" + pick("$ne", "$gt", "$lte", "$eq") + ": " + tenant() + "}}";
            case 5 ->
                "{tenant: "
                        + pick(
                                "/c/",
                                "{$not: {$eq: 'b'}}",
                                "{$nin: ['b', 'c']}",
                                "{$exists: true}",
                                "{$regex: 'acme', $options: 'i'}",
                                "{$in: ['b', 'c'], $ne: 'b'}")
                        + "}";
            case 6, 7, 8 -> "{n: {" + pick("$gt", "$lte", "$ne", "$eq") + ": " + number() + "}}";
            case 9 -> "{tags: " + pick("'x'", "{$size: 2}", "{$exists: false}") + "}";
            case 10 -> "{s: " + pick("'b'", "{$gt: 'a'}") + "}";
            case 11 -> "{_id: " + pick("" + below(nextId + 5), "{$lt: " + below(nextId + 1) + "}") + "}";
            case 12 -> "{'o.p': {$gte: 2}}";
            case 13 -> "{$expr: {$ne: ['$tenant', " + tenant() + "]}}";
            default ->
                "{" + pick("$and", "$or", "$or", "$nor") + ": [" + filter(depth - 1) + ", " + filter(depth - 1) + "]}";
        };
    }

    /** Ends in the id, so that only one order is right. */
    String sort() {
        String fields = pick(
                "v",
                "v",
                "v",
                "n",
                "s",
                "tenant",
                "tags",
                "o",
                "o.p",
                "o.q",
                "v.a",
                "n v",
                "s n",
                "o.p o.q",
                "o.q n",
                "tenant v",
                "tags.0",
                "nothing");
        return Stream.concat(Stream.of(fields.split(" ", -1)), Stream.of("_id"))
                .map(field -> "'" + field + "': " + pick("1", "-1"))
                .collect(Collectors.joining(", ", "{", "}"));
    }

    String projection() {
        return pick(
                "{}",
                "{}",
                "{n: 1}",
                "{_id: 0, s: 1}",
                "{v: 0, n: 0}",
                "{_id: 0}",
                "{'o.p': 1}",
                "{'o.p': 0}",
                "{o: {q: 1}, tenant: 1}",
                "{n: 1, tags: {$slice: 1}}",
                "{n: '$s', v: {$literal: 1}}",
                "{_id: 1}",
                "{tags: {$slice: -1}}",
                "{o: 0, tags: 0, _id: 0}");
    }

    String update() {
        return pick(
                "{$inc: {hits: 1}}",
                "{$set: {n: " + number() + "}}",
                "{$unset: {s: 1}}",
                "{$set: {s: 'b', 'x.y': 1}}",
                "{$addToSet: {tags: 'x'}}",
                "{$rename: {s: 'old'}}",
                "{$max: {n: 3}}");
    }

    /** The shard part, then a stage that needs merging, then more; its order is defined only if it ends sorted. */
    String pipeline() {
        List<String> stages = new ArrayList<>();
        boolean unwound = false;
        boolean sorted = false;
        for (int i = below(4); i > 0; i--) {
            switch (below(9)) {
                case 0, 1, 2 -> stages.add("{$match: " + filter() + "}");
                case 3 ->
                    stages.add(pick("{$addFields: {m: {$add: ['$n', 1]}}}", "{$set: {tenant: '$s'}}", "{$unset: 'o'}"));
                case 4 ->
                    stages.add(pick(
                            "{$project: {n: 1, s: 1, tags: 1, tenant: 1, v: 1}}",
                            "{$project: {n: 1, tenant: {$literal: 'b'}}}",
                            "{$project: {tenant: 0}}"));
                case 5 -> {
                    stages.add(
                            pick("{$unwind: '$tags'}", "{$unwind: {path: '$tags', preserveNullAndEmptyArrays: true}}"));
                    unwound = true;
                }
                case 6 ->
                    stages.add(
                            pick(
                                    "{$lookup: {from: 'countries', localField: 's', foreignField: '_id', as: 'j'}}",
                                    "{$lookup: {from: 'orders', localField: 'tenant', foreignField: 'tenant', pipeline: [{$count: 'c'}], as: 'j'}}"));
                default -> {
                    if (!unwound) {
                        stages.add("{$sort: " + sort() + "}");
                        stages.addAll(window());
                        sorted = true;
                    }
                }
            }
        }
        if (below(10) == 0) {
            stages.add("{$unionWith: {coll: 'orders', pipeline: [{$match: " + filter() + "}]}}");
        }
        if (below(4) > 0) {
            stages.add(blocking(sorted && stages.get(stages.size() - 1).matches("\\{\\$(sort|skip|limit).*")));
            if (below(2) == 0) {
                stages.add(
                        pick(
                                "{$match: {c: {$gt: 1}}}",
                                "{$addFields: {twice: {$multiply: ['$c', 2]}}}",
                                "{$group: {_id: '$c', c: {$sum: 1}}}",
                                "{$lookup: {from: 'orders', localField: '_id', foreignField: 'tenant', pipeline: [{$count: 'c'}], as: 'j'}}",
                                "{$lookup: {from: 'orders', let: {t: '$_id.t'}, pipeline: [{$match: {$expr: {$eq: ['$tenant', '$$t']}}}, {$count: 'c'}], as: 'j'}}"));
                // Wrapped, because arrays that differ can tie in a sort.
                stages.add("{$addFields: {id: {of: '$_id'}}}");
                stages.add("{$sort: {c: -1, id: 1}}");
                stages.addAll(window());
            }
        }
        return stages.toString();
    }

    private String blocking(boolean ordered) {
        if (below(4) == 0) {
            return pick(
                    "{$count: 'c'}",
                    "{$facet: {a: [{$count: 'c'}], b: [{$match: {n: 2}}, {$count: 'c'}]}}",
                    "{$bucket: {groupBy: '$n', boundaries: [0, 3, 9], default: 'rest'}}");
        }
        String id = pick("null", "'$tenant'", "'$n'", "'$s'", "'$tags'", "{t: '$tenant', n: '$n'}");
        String more = ordered && below(2) == 0
                ? pick("first: {$first: '$_id'}", "last: {$last: '$s'}", "inOrder: {$push: '$_id'}")
                : pick(
                        "sum: {$sum: '$n'}",
                        "mean: {$avg: '$n'}",
                        "mean: {$avg: '$tags'}",
                        "low: {$min: '$v'}",
                        "high: {$max: '$v'}",
                        "bag: {$push: '$s'}",
                        "bag: {$addToSet: '$tags'}",
                        "bag: {$addToSet: '$n'}",
                        "bag: {$push: '$tags'}",
                        "many: {$count: {}}",
                        "top: {$maxN: {input: '$_id', n: 2}}");
        return "{$group: {_id: " + id + ", c: {$sum: 1}, " + more + "}}";
    }

    private List<String> window() {
        return Stream.generate(() -> pick("{$skip: " + below(9) + "}", "{$limit: " + (1 + below(20)) + "}"))
                .limit(below(3))
                .toList();
    }
}
