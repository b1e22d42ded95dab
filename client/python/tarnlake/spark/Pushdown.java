/*
 * An optimizer rule that gives each scan of a Tarn table its own filters and columns.
 *
 * Spark 4.1 keeps one plan for all scans of a Python data source's DataFrame, that of the last
 * pushFilters(). After df.filter(...).count(), df.count() would count only the rows that passed.
 * Nor does it tell such a source which columns it needs. So the source takes no filter from
 * Spark's own pass, and this rule plans each scan again with a provider that nothing shares.
 *
 * Janino compiles this file when a session registers, so it has no generics and no lambdas.
 */
package tarnlake;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.read.*;
import org.apache.spark.sql.execution.datasources.v2.*;
import org.apache.spark.sql.execution.datasources.v2.python.*;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.*;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.slf4j.LoggerFactory;
import scala.Option;
import scala.runtime.AbstractPartialFunction;

public class Pushdown extends Rule {
    static final String FORMAT = "tarn";

    public TreeNode apply(TreeNode plan) {
        LogicalPlan unplanned = (LogicalPlan) plan.transformUp(new Unplan());
        return unplanned == plan ? plan : V2ScanRelationPushDown.apply(unplanned);
    }
}

/* Turns a scan back into a relation, of a table that this rule will not match again. */
class Unplan extends AbstractPartialFunction {
    public boolean isDefinedAt(Object node) {
        if (!(node instanceof DataSourceV2ScanRelation))
            return false;
        Table table = ((DataSourceV2ScanRelation) node).relation().table();
        return table instanceof PythonTable && table.name().equalsIgnoreCase(Pushdown.FORMAT);
    }

    public Object apply(Object node) {
        DataSourceV2ScanRelation scan = (DataSourceV2ScanRelation) node;
        DataSourceV2Relation old = scan.relation();
        return old.copy(new OwnTable(old.table()), scan.output(), old.catalog(), old.identifier(),
                        old.options(), old.timeTravelSpec());
    }
}

class OwnTable implements SupportsRead {
    private final Table table;

    OwnTable(Table table) { this.table = table; }

    public String name() { return table.name(); }
    public StructType schema() { return table.schema(); }
    public Set capabilities() { return table.capabilities(); }

    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        try {
            Field provider = PythonTable.class.getDeclaredField("ds");
            provider.setAccessible(true);
            return new OwnScan((PythonDataSourceV2) provider.get(table), schema(), options);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException("Tarn does not know this release of Spark", error);
        }
    }
}

class OwnProvider extends PythonDataSourceV2 {
    private final UserDefinedPythonDataSource source;

    OwnProvider(UserDefinedPythonDataSource source, PythonDataSourceReadInfo plan) {
        this.source = source;
        setReadInfo(plan);
    }

    public UserDefinedPythonDataSource source() { return source; }
}

/* Shares the DataFrame's Python object, and so its version of the table, but not its plan. */
class OwnScan implements SupportsPushDownFilters, SupportsPushDownRequiredColumns {
    private final UserDefinedPythonDataSource source;
    private final PythonDataSourceCreationResult created;
    private final CaseInsensitiveStringMap options;
    private StructType schema;
    private Filter[] offered = new Filter[0];
    private final List pushed = new ArrayList();

    OwnScan(PythonDataSourceV2 shared, StructType schema, CaseInsensitiveStringMap options) {
        source = shared.source();
        created =
            shared.getOrCreateDataSourceInPython(Pushdown.FORMAT, options, Option.apply(schema));
        this.schema = schema;
        this.options = options;
    }

    /* Spark applies them all again, so Tarn need only keep every row that passes. */
    public Filter[] pushFilters(Filter[] filters) { return offered = filters; }

    public Filter[] pushedFilters() { return (Filter[]) pushed.toArray(new Filter[0]); }

    /* Structs are read whole. Where only rows are counted, the narrowest column carries them. */
    public void pruneColumns(StructType required) {
        List names = Arrays.asList(required.fieldNames());
        List kept = new ArrayList();
        StructField narrowest = schema.fields()[0];

        for (StructField field : schema.fields()) {
            if (names.contains(field.name()))
                kept.add(field);
            if (field.dataType().defaultSize() < narrowest.dataType().defaultSize())
                narrowest = field;
        }
        if (kept.isEmpty())
            kept.add(narrowest);
        schema = DataTypes.createStructType(kept);
    }

    public Scan build() {
        PythonDataSourceReadInfo plan = null;

        try {
            plan = planWithFilters();
        } catch (Exception error) {
            /* Such as a date past Python's last. Any other failure recurs without the filters. */
            LoggerFactory.getLogger(Pushdown.class).warn("No filter was pushed to Tarn", error);
        }
        if (plan == null)
            plan = source.createReadInfoInPython(created, withHints(false), false);
        return new PythonScan(new OwnProvider(source, plan), Pushdown.FORMAT, schema, options,
                              pushedFilters());
    }

    private PythonDataSourceReadInfo planWithFilters() {
        Option planned = source.pushdownFiltersInPython(created, withHints(true), offered);

        if (planned.isEmpty())
            return null;
        PythonFilterPushdownResult result = (PythonFilterPushdownResult) planned.get();
        for (int i = 0; i < offered.length; i++) {
            if (Boolean.TRUE.equals(result.isFilterPushed().apply(i)))
                pushed.add(offered[i]);
        }
        return result.readInfo();
    }

    /* The schema is all that a Python reader is given. _pushdown.py takes these out. */
    private StructType withHints(boolean takesFilters) {
        StructField[] fields = (StructField[]) schema.fields().clone();
        Metadata hints =
            new MetadataBuilder()
                .putBoolean("tarn.takes_filters", takesFilters)
                .putLong("tarn.cores", SparkSession.active().leafNodeDefaultParallelism())
                .build();

        fields[0] =
            new StructField(fields[0].name(), fields[0].dataType(), fields[0].nullable(), hints);
        return new StructType(fields);
    }
}
