package io.ringroute.benchmarks.lookup;

import io.ringroute.HashGenerator;
import io.ringroute.HashPartitionResolver;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** The ways to find a key's shard, each with its own default number of virtual nodes. */
public enum Resolver {
    MD5("Ringroute, MD5"),
    XXH3("Ringroute, XXH3"),
    TREE_MAP("MD5 with a `TreeMap`"),
    MICROSOFT("Microsoft's Java resolver");

    final String label;

    Resolver(String label) {
        this.label = label;
    }

    UnaryOperator<String> over(List<String> shards) {
        return switch (this) {
            case MD5 -> ringroute(shards, HashGenerator.MD5);
            case XXH3 -> ringroute(shards, HashGenerator.XXH3);
            case TREE_MAP -> treeMap(shards);
            case MICROSOFT -> microsoft(shards);
        };
    }

    private static UnaryOperator<String> ringroute(List<String> shards, HashGenerator hash) {
        return HashPartitionResolver.builder()
                .shards(shards)
                .hashGenerator(hash)
                .build()::resolveForCreate;
    }

    /** Its look-up for a create takes a document, which here is the key itself. */
    @SuppressWarnings("deprecation")
    private static UnaryOperator<String> microsoft(List<String> shards) {
        return new com.microsoft.azure.documentdb.HashPartitionResolver(key -> key, shards)::resolveForCreate;
    }

    /** The textbook ring, as dense as ours, for one thread. */
    private static UnaryOperator<String> treeMap(List<String> shards) {
        MessageDigest md5;
        try {
            md5 = MessageDigest.getInstance("MD5");
        } catch (NoSuchAlgorithmException missing) {
            throw new IllegalStateException(missing);
        }
        ToLongFunction<String> position = text -> ByteBuffer.wrap(md5.digest(text.getBytes(StandardCharsets.UTF_8)))
                .getLong();
        TreeMap<Long, String> ring = new TreeMap<>();
        for (String shard : shards) {
            IntStream.range(0, 1024).forEach(i -> ring.put(position.applyAsLong(shard + "#" + i), shard));
        }
        return key -> {
            Map.Entry<Long, String> point = ring.ceilingEntry(position.applyAsLong(key));
            return (point != null ? point : ring.firstEntry()).getValue();
        };
    }
}
