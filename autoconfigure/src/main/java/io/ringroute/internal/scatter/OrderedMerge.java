package io.ringroute.internal.scatter;

import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.stream.IntStream;

/** Merges sorted sources into one sorted stream, holding one item of each. Ties go to the earlier source. */
public final class OrderedMerge<T> implements Iterator<T> {

    private record Head<T>(T item, int source) {}

    private final List<? extends Iterator<? extends T>> sources;
    private final PriorityQueue<Head<T>> heads;

    /** Sources that owe a head. They are asked as late as possible, since asking may cost a round trip. */
    private final Queue<Integer> owing = new ArrayDeque<>();

    public OrderedMerge(List<? extends Iterator<? extends T>> sources, Comparator<? super T> order) {
        this.sources = sources;
        heads = new PriorityQueue<>(
                Comparator.<Head<T>, T>comparing(Head::item, order).thenComparingInt(Head::source));
        IntStream.range(0, sources.size()).forEach(owing::add);
    }

    @Override
    public boolean hasNext() {
        // A source that throws stays in debt, so asking again cannot give a short answer.
        for (Integer source = owing.peek(); source != null; source = owing.peek()) {
            if (sources.get(source).hasNext()) {
                heads.add(new Head<>(sources.get(source).next(), source));
            }
            owing.remove();
        }
        return !heads.isEmpty();
    }

    @Override
    public T next() {
        if (!hasNext()) {
            throw new NoSuchElementException();
        }
        Head<T> head = heads.remove();
        owing.add(head.source());
        return head.item();
    }
}
