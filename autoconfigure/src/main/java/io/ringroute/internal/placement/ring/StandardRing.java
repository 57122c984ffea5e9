package io.ringroute.internal.placement.ring;

import io.ringroute.HashGenerator;
import io.ringroute.internal.key.KeyText;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** The standard layout: a key belongs to the first point at or after its position. */
public final class StandardRing implements Ring {

    public static final int DEFAULT_VIRTUAL_NODES = 1024;

    /** The positions after {@code start} up to and including {@code end}, unsigned and wrapping round. */
    public record Arc(long start, long end, String shard) {

        public double share() {
            long length = end - start;
            return length == 0 ? 1 : (length >>> 1) / 0x1p63;
        }
    }

    private record Point(long position, String shard) implements Comparable<Point> {
        @Override
        public int compareTo(Point other) {
            int order = Long.compareUnsigned(position, other.position);
            return order != 0 ? order : KeyText.compareAsUtf8(shard, other.shard);
        }
    }

    private final HashGenerator hash;
    private final PointIndex index;
    private final String[] owners;
    private final OwnerTable table;

    public StandardRing(Map<String, Integer> weights, int virtualNodes, HashGenerator hash) {
        Ring.checkSize(weights, virtualNodes);
        this.hash = hash;
        List<Point> points = new ArrayList<>();
        weights.forEach((shard, weight) -> {
            for (int i = 0; i < weight * virtualNodes; i++) {
                points.add(new Point(positionOf(shard + "#" + i), shard));
            }
        });
        Collections.sort(points);
        index = new PointIndex(points.stream().mapToLong(Point::position).toArray());
        owners = points.stream().map(Point::shard).toArray(String[]::new);
        table = new OwnerTable(index, owners);
    }

    public long positionOf(String key) {
        return hash.hash(Hashes.utf8(key));
    }

    @Override
    public String ownerOf(String key) {
        return ownerAt(positionOf(key));
    }

    public String ownerAt(long position) {
        String owner = table.ownerAt(position);
        if (owner != null) {
            return owner;
        }
        int point = index.ceiling(position);
        return owners[point == owners.length ? 0 : point];
    }

    /** The ring in order, with neighbouring arcs of one shard joined. */
    public List<Arc> arcs() {
        List<Arc> arcs = new ArrayList<>();
        long start = index.position(owners.length - 1);
        for (int i = 0; i < owners.length; i++) {
            if (i > 0 && index.position(i) == index.position(i - 1)) {
                continue;
            }
            Arc last = arcs.isEmpty() ? null : arcs.get(arcs.size() - 1);
            if (last != null && last.shard().equals(owners[i])) {
                arcs.set(arcs.size() - 1, new Arc(last.start(), index.position(i), owners[i]));
            } else {
                arcs.add(new Arc(start, index.position(i), owners[i]));
            }
            start = index.position(i);
        }
        return arcs;
    }
}
