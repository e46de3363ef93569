class Echo : public OpDef {
public:
    explicit Echo(const char* name) : OpDef(name) {
        this->Input("source_values");
        // this->Input("retired");
        this->Output("y");
    }
};
