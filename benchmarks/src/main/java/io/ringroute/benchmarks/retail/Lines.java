package io.ringroute.benchmarks.retail;

import java.util.Optional;
import org.springframework.context.ApplicationContext;

/** The calls that the application makes on one store, through its repository. */
public interface Lines {

    /** Inserts the line, or replaces it. */
    void save(Line line);

    /** The stored line's quantity. */
    Optional<Integer> find(Line line);

    void delete(Line line);

    static Lines inSql(ApplicationContext application) {
        Retail.Rows rows = application.getBean(Retail.Rows.class);
        return new Lines() {
            @Override
            public void save(Line line) {
                rows.save(row(line));
            }

            @Override
            public Optional<Integer> find(Line line) {
                return rows.findByCustomerAndId(line.customer(), line.id()).map(row -> row.quantity);
            }

            @Override
            public void delete(Line line) {
                rows.delete(row(line));
            }
        };
    }

    static Lines inMongo(ApplicationContext application) {
        Retail.Documents documents = application.getBean(Retail.Documents.class);
        return new Lines() {
            @Override
            public void save(Line line) {
                documents.save(document(line));
            }

            @Override
            public Optional<Integer> find(Line line) {
                return documents.findByCustomerAndId(line.customer(), line.id()).map(Retail.LineDocument::quantity);
            }

            @Override
            public void delete(Line line) {
                documents.delete(document(line));
            }
        };
    }

    private static Retail.LineRow row(Line line) {
        Retail.LineRow row = new Retail.LineRow();
        row.id = line.id();
        row.customer = line.customer();
        row.product = line.product();
        row.quantity = line.quantity();
        return row;
    }

    private static Retail.LineDocument document(Line line) {
        return new Retail.LineDocument(line.id(), line.customer(), line.product(), line.quantity());
    }
}
