package io.ringroute.mongo;

import java.util.ArrayList;
import java.util.List;

/** Makes random pipelines that reach into other collections, at any depth. Every array in their results has one right order. */
record JoinCases(Cases cases) {

    String pipeline() {
        return stages(2, true).toString();
    }

    private List<String> stages(int depth, boolean mayFacet) {
        List<String> stages = new ArrayList<>();
        for (int i = depth == 0 ? cases.below(2) : 1 + cases.below(2); i > 0; i--) {
            stages.addAll(
                    switch (depth == 0 ? 0 : cases.below(mayFacet ? 9 : 8)) {
                        case 0 ->
                            List.of(cases.pick(
                                    "{$match: " + cases.filter() + "}",
                                    "{$match: " + cases.filter() + "}",
                                    "{$set: {tenant: " + cases.tenant() + "}}",
                                    "{$unset: 'tenant'}"));
                        case 1, 2 -> ids("{$lookup: {from: " + collection() + ", " + fields() + ", as: 'found'}}");
                        case 3 ->
                            List.of("{$lookup: {from: " + collection() + cases.pick("", ", " + fields())
                                    + ", pipeline: " + summary(stages(depth - 1, mayFacet)) + ", as: 'j'}}");
                        case 4 -> {
                            List<String> inner = stages(depth - 1, mayFacet);
                            inner.add(
                                    0,
                                    "{$match: {$expr: {" + cases.pick("$eq", "$eq", "$ne") + ": ['$" + field()
                                            + "', '$$given']}}}");
                            yield List.of("{$lookup: {from: " + collection() + ", let: {given: '$" + field()
                                    + "'}, pipeline: " + summary(inner) + ", as: 'j'}}");
                        }
                        case 5 ->
                            ids("{$graphLookup: {from: " + collection() + ", startWith: '$" + field()
                                    + "', connectFromField: '" + field() + "', connectToField: '" + field()
                                    + "', maxDepth: " + cases.below(3)
                                    + cases.pick("", ", restrictSearchWithMatch: " + cases.filter())
                                    + ", as: 'found'}}");
                        case 6 -> List.of("{$unionWith: " + collection() + "}");
                        case 7 ->
                            List.of("{$unionWith: {coll: " + collection() + ", pipeline: " + stages(depth - 1, mayFacet)
                                    + "}}");
                        default ->
                            List.of("{$facet: {a: " + summary(stages(depth - 1, false)) + ", b: "
                                    + summary(stages(depth - 1, false)) + "}}");
                    });
        }
        return stages;
    }

    /** Leaves the sorted ids of what the stage has found. */
    private static List<String> ids(String stage) {
        return List.of(stage, "{$set: {j: {$sortArray: {input: '$found._id', sortBy: 1}}}}", "{$unset: 'found'}");
    }

    /** One document that tells which documents came out, and what each of them had joined. */
    private static List<String> summary(List<String> stages) {
        List<String> all = new ArrayList<>(stages);
        all.add("{$group: {_id: null, all: {$push: {id: '$_id', j: '$j', a: '$a', b: '$b'}}}}");
        all.add("{$set: {all: {$sortArray: {input: '$all', sortBy: 1}}}}");
        return all;
    }

    private String collection() {
        return cases.pick("'orders'", "'orders'", "'notes'", "'notes'", "'notes'", "'countries'");
    }

    private String field() {
        return cases.pick("tenant", "tenant", "n", "s", "_id");
    }

    private String fields() {
        String field = field();
        return "localField: '" + cases.pick(field, field, field()) + "', foreignField: '" + field + "'";
    }
}
