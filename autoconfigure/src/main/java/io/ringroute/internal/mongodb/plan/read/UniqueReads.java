package io.ringroute.internal.mongodb.plan.read;

import com.mongodb.client.model.Collation;
import com.mongodb.client.model.CountOptions;
import io.ringroute.internal.key.KeyFilter;
import io.ringroute.internal.key.RecordKey;
import io.ringroute.internal.mongodb.bson.Filters;
import io.ringroute.internal.mongodb.plan.Plan;
import io.ringroute.internal.mongodb.plan.Planning;
import io.ringroute.internal.mongodb.request.FilterProbe;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.unique.MongoClaims;
import io.ringroute.internal.mongodb.unique.MongoIndex;
import io.ringroute.internal.mongodb.unique.Updated;
import io.ringroute.internal.placement.Route;
import io.ringroute.internal.unique.Value;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.bson.BsonDocument;
import org.bson.BsonValue;

/** Gives a read that has a unique value, but no key, the key of the document with that value. */
public final class UniqueReads {

    private UniqueReads() {}

    public static Plan plan(Planning planning, Supplier<Plan> ordinary) {
        MongoClaims store = planning.mongo.unique();
        Request request = planning.request;
        List<MongoIndex> indexes =
                planning.key.isPartitioned() && store.claims.areOn() ? store.known(planning.key) : null;
        // A transaction may have written the value, which only its own session sees.
        if (indexes == null || request.isPinnedToOneShard() || request.filter() instanceof FilterProbe) {
            return ordinary.get();
        }
        BsonDocument filter = planning.document(request.filter());
        CountOptions options = request.call().argument(CountOptions.class);
        Collation collation =
                planning.collation(options != null ? options.getCollation() : request.valueOf("collation"));
        for (MongoIndex index : indexes) {
            BsonDocument given = new BsonDocument();
            for (String path : index.paths()) {
                BsonValue value = Filters.equality(filter, path);
                if (value != null
                        && !value.isNull()
                        && !value.isArray()
                        && !(index.isOfIds() && MongoIndex.isGenerated(value))) {
                    given.put(path, new BsonDocument("$eq", value));
                }
            }
            if (given.size() == index.paths().size()
                    && index.filter().isEmpty()
                    && (collation == null || index.isCollatedAs(collation))
                    && store.claims.canLocate(index)
                    && planning.route(filter, collation != null).targeting() == Route.Targeting.SCATTER) {
                return new Plan.Blocking(() -> {
                    Set<Value> values =
                            store.valuesOf(index, List.of(Updated.seed(given))).get(0);
                    List<RecordKey> keys = values.size() == 1
                            ? store.keysOf(index, values.iterator().next())
                            : null;
                    if (keys != null) {
                        planning.found = KeyFilter.anyOf(keys.stream()
                                .map(key -> filterOf(key.texts(planning.key.parts())))
                                .toList());
                    }
                    Plan plan = ordinary.get();
                    planning.lock.planned();
                    return plan;
                });
            }
        }
        return ordinary.get();
    }

    private static KeyFilter filterOf(List<String> texts) {
        return IntStream.range(0, texts.size())
                .mapToObj(slot -> KeyFilter.equalTo(slot, texts.get(slot)))
                .reduce(KeyFilter.ANY, KeyFilter::and);
    }
}
