package io.ringroute.differential;

import io.ringroute.differential.Kind.Association;
import jakarta.persistence.criteria.AbstractQuery;
import jakarta.persistence.criteria.CriteriaQuery;
import jakarta.persistence.criteria.Expression;
import jakarta.persistence.criteria.From;
import jakarta.persistence.criteria.JoinType;
import jakarta.persistence.criteria.Predicate;
import jakarta.persistence.criteria.Subquery;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.hibernate.query.criteria.HibernateCriteriaBuilder;
import org.hibernate.query.criteria.JpaFrom;

/** Builds one random criteria query over the {@link Market}. */
final class CriteriaGenerator {

    private record Source(From<?, ?> from, Kind kind) {}

    private final Random random;
    private final HibernateCriteriaBuilder builder;

    CriteriaGenerator(Random random, HibernateCriteriaBuilder builder) {
        this.random = random;
        this.builder = builder;
    }

    CriteriaQuery<Object[]> select() {
        return switch (random.nextInt(10)) {
            case 0 -> builder.union(part(), part());
            case 1 -> builder.unionAll(part(), part());
            case 2 -> builder.except(part(), part());
            default -> part();
        };
    }

    private CriteriaQuery<Object[]> part() {
        CriteriaQuery<Object[]> query = builder.createQuery(Object[].class);
        List<Source> sources = from(query, 3);
        if (random.nextBoolean()) {
            query.where(condition(query, sources));
        }
        return query.select(builder.array(sources.get(0).from.get("id"), number(sources), number(sources)));
    }

    private List<Source> from(AbstractQuery<?> query, int mostJoins) {
        Kind first = pick(Kind.entities());
        List<Source> sources = new ArrayList<>(List.of(new Source(query.from(first.type), first)));
        for (int joins = random.nextInt(mostJoins + 1); joins > 0; joins--) {
            sources.add(join(sources));
        }
        return sources;
    }

    private Source join(List<Source> sources) {
        Source owner = pick(sources);
        if (random.nextBoolean() && !owner.kind.associations().isEmpty()) {
            Association association = pick(owner.kind.associations());
            return new Source(
                    owner.from.join(association.name(), pick(List.of(JoinType.values()))), association.target());
        }
        Kind kind = pick(Kind.entities());
        JpaFrom<?, ?> root = (JpaFrom<?, ?>) sources.get(0).from;
        org.hibernate.query.common.JoinType type = pick(List.of(org.hibernate.query.common.JoinType.values()));
        if (type == org.hibernate.query.common.JoinType.CROSS) {
            return new Source(root.crossJoin(kind.type), kind);
        }
        var join = root.join(kind.type, type);
        Source joined = new Source(join, kind);
        join.on(builder.equal(number(sources), join.get(pick(kind.joinNumbers()))));
        return joined;
    }

    private Predicate condition(AbstractQuery<?> query, List<Source> sources) {
        Subquery<Integer> subquery = query.subquery(Integer.class);
        List<Source> inner = from(subquery, 1);
        subquery.select(number(inner));
        return switch (random.nextInt(3)) {
            case 0 -> number(sources).in(subquery);
            case 1 -> builder.exists(subquery.where(builder.equal(number(inner), number(sources))));
            default -> builder.not(builder.exists(subquery.where(builder.gt(number(inner), number(sources)))));
        };
    }

    @SuppressWarnings("unchecked") // Every element collection holds integers.
    private Expression<Integer> number(List<Source> sources) {
        Source source = pick(sources);
        return source.kind == Kind.ELEMENT
                ? (Expression<Integer>) source.from
                : source.from.get(pick(source.kind.numbers()));
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
