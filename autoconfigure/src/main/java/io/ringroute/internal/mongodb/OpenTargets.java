package io.ringroute.internal.mongodb;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The blocking driver's collections, kept for later calls: each new one must look up all its codecs again. */
final class OpenTargets {

    /** Names may be made up without end, such as one for each day. */
    private static final int LIMIT = 4096;

    private record Name(String shard, List<Invocation> steps) {}

    private final MongoShards shards;
    private final Map<Name, Object> opened = new ConcurrentHashMap<>();

    OpenTargets(MongoShards shards) {
        this.shards = shards;
    }

    /** For a target in the shard's own database. */
    Object on(String shard, Target target) {
        Name name = new Name(shard, target.steps());
        Object found = opened.get(name);
        if (found == null) {
            if (opened.size() >= LIMIT) {
                opened.clear();
            }
            found = target.open(shards.database(shard));
            opened.put(name, found);
        }
        return found;
    }
}
